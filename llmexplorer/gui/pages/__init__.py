"""The app's panels by subject. No page knows another."""
