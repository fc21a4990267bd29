"""The options that several learners share."""
