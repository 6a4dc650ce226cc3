"""The API: each module has its routes, with the shapes of their requests and answers."""
