"""One module for each vendor's format. It is found by being here, and has a function `read(file)`."""
