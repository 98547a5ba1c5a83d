"""The public classes. They check and unwrap what users pass, and the layers below trust it."""
