"""Network definitions. Those with published weights keep the published key names."""
