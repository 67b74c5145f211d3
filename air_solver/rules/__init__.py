"""Decision rules, one file per algorithm: state, plan, update."""
