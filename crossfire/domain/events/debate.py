"""Events of the proposer's debate with the challenger."""
