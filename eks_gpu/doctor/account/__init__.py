"""What an AWS account must have for a config to deploy and its pools to launch."""
