"""One module for each subcommand, named after it, with a `command` function. Slow imports come late."""
