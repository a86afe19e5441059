// Package ci holds the pipelines that users copy into their own repositories.
package ci

import _ "embed" // the binary must work outside the checkout

var (
	//go:embed github.yml
	github string
	//go:embed woodpecker/tier1.yaml
	woodpeckerTier1 string
	//go:embed woodpecker/tier2.yaml
	woodpeckerTier2 string
	//go:embed woodpecker/merge.yaml
	woodpeckerMerge string
	//go:embed woodpecker/release.yaml
	woodpeckerRelease string
)

// GitHub returns the GitHub Actions pipeline, by its path in a user's repository.
func GitHub() map[string]string {
	return map[string]string{".github/workflows/tierloop.yml": github}
}

// Woodpecker returns the Woodpecker workflows, by their paths in a user's repository.
func Woodpecker() map[string]string {
	return map[string]string{
		".woodpecker/tier1.yaml":   woodpeckerTier1,
		".woodpecker/tier2.yaml":   woodpeckerTier2,
		".woodpecker/merge.yaml":   woodpeckerMerge,
		".woodpecker/release.yaml": woodpeckerRelease,
	}
}
