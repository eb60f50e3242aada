package apiserver

import coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

// ConfigMaps are those of the default namespace.
func (s *Server) ConfigMaps() coreclient.ConfigMapInterface { return s.maps }
