package profiles

// Settings say how a device is set for one path.
type Settings struct{}

func settingsSchema(*map[string]Settings) map[string]setter { return nil }
