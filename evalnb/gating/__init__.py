"""Rules, confirmation, verdicts and the policy for promoting."""
