"""The console's pages and actions, a module for each part of it."""
