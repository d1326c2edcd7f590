"""What other libraries' models need. It is pure Python over the ops, and imported on first use."""
