"""An open device: its guarded hooks, the lifetimes of its resources, and its memory pools."""
