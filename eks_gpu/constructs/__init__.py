"""CDK constructs: the library. Construct ids are a public contract, because logical ids follow them."""
