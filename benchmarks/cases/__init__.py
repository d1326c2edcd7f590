"""The table of cases, with a module for each topic. ``harness.Case`` says what a case is."""
