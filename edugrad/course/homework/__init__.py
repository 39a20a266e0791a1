"""A lecturer's own exercises: reading their file, handing them out, and marking them."""
