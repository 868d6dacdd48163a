"""What an orchestrator's run folders and exported notes say."""
