package offload

func newXDPTablePath(*Router) Path { return nil }
