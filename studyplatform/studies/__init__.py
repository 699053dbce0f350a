"""Studies, their protocols and cohorts, and the people who take part."""
