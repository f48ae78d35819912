"""One module for each subcommand, named after it, with a `command` function. Each imports late what is slow."""
