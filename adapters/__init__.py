"""One subpackage for each place where people talk to the team."""
