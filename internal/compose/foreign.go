package compose

// Foreign maps each image that neither we nor a build provide to a service that runs it.
func (p *Project) Foreign() map[string]string {
	images := map[string]string{}
	for _, name := range p.model.ServiceNames() {
		images[p.model.Services[name].Image] = name
	}
	for _, name := range p.model.ServicesWithBuild() {
		delete(images, p.model.Services[name].Image)
	}
	delete(images, harnessImage)
	return images
}
