"""How hard a problem is: its regime, its curves and the DEC family."""
