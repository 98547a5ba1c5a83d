"""Array layouts, allocation, copies and fills. They work on a `View`, never on a `Buffer`."""
