"""Rules played on real decisions: the agent, its log and its status."""
