"""How the configuration of a DL4J model divides its one vector into named parameters."""
