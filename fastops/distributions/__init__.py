"""The PyMC classes, a file each. `base` has what they share."""
