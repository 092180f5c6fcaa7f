"""What is particular to no part of the domain: argument checks, array types and old paths."""
