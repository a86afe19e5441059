package text

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns up to n candidates, the most like word first.
func Nearest(word string, candidates []string, n int) []string {
	distances := map[string]int{}
	for _, candidate := range candidates {
		distances[candidate] = Distance(word, candidate)
	}
	sorted := slices.Compact(slices.SortedFunc(slices.Values(candidates), func(a, b string) int {
		return cmp.Or(distances[a]-distances[b], strings.Compare(a, b))
	}))
	return sorted[:min(n, len(sorted))]
}

// Distance counts the edits from a user's word to a name, whatever their case.
func Distance(word, name string) int {
	const longest = 100 // the cost is quadratic, and no name is this long
	return levenshtein.ComputeDistance(strings.ToLower(word[:min(len(word), longest)]), strings.ToLower(name))
}
