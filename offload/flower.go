package offload

func newFlowerPath(*Router) Path { return nil }

func newSoftwareFlowerPath(*Router) Path { return nil }
