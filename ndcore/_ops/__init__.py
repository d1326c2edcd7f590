"""The ops. Each is three things in one file: an adapter, a planner and a public function."""
