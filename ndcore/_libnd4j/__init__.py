"""What comes from libnd4j: its array classes, its op registry and its calling convention."""
