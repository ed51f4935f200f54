"""What models are shown. A prompt is a pure function of the agent, the team and the history."""
