"""Rules at play: environments, simulation, comparison, and the live agent."""
