// Package hnsw builds a nearest-neighbour index (Malkov and Yashunin's
// hierarchical navigable small world, by Euclidean distance) and writes it as
// FAISS's IndexHNSWFlat. The same vectors and seed give the same bytes.
package hnsw

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
)

const (
	m              = 32 // links of a node on each level, and twice that on level 0: "HNSW32"
	efConstruction = 64 // candidates weighed for a new node's links
	efSearch       = 64 // stored as the reader's default
	levelLimit     = 6  // FAISS stops where a level's probability falls under 1e-9
)

// Index is a graph over vectors, whose ids are their places in the list.
type Index struct {
	vectors  [][]float32
	links    [][][]link // by node, then by level; nearest first
	entry    int32
	seen     []int32 // by node: the last search that met it
	searches int32
}

type link struct {
	to       int32
	distance float32 // squared
}

func nearer(a, b link) int {
	return cmp.Or(cmp.Compare(a.distance, b.distance), cmp.Compare(a.to, b.to))
}

// Build indexes one or more vectors of one length, and keeps them.
func Build(ctx context.Context, vectors [][]float32, seed uint64) (*Index, error) {
	x := &Index{vectors: vectors, links: make([][][]link, len(vectors)), seen: make([]int32, len(vectors))}
	random := rand.New(rand.NewPCG(seed, 0))
	for id := range vectors {
		levels := 1
		for levels < levelLimit && random.IntN(m) == 0 {
			levels++
		}
		x.links[id] = make([][]link, levels)
	}
	// Tiles come in map order. Linked in that order, only the first few of each
	// cluster would get the long links that lead to other clusters.
	order := random.Perm(len(vectors))
	slices.SortStableFunc(order, func(a, b int) int { return len(x.links[b]) - len(x.links[a]) })
	x.entry = int32(order[0])
	for _, id := range order[1:] {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		x.add(int32(id))
	}
	return x, nil
}

func capacity(level int) int {
	if level == 0 {
		return 2 * m
	}
	return m
}

func (x *Index) add(id int32) {
	vector, levels := x.vectors[id], len(x.links[id])
	top := len(x.links[x.entry])
	found := []link{{x.entry, distance(vector, x.vectors[x.entry])}}
	for level := top - 1; level >= 0; level-- {
		found = x.search(vector, found, level)
		if level >= levels {
			continue
		}
		for _, candidate := range found {
			if own := x.links[id][level]; len(own) < capacity(level) && !x.shadowed(candidate, own) {
				x.links[id][level] = append(own, candidate)
				x.linkBack(candidate.to, link{id, candidate.distance}, level)
			}
		}
	}
}

// search returns the nodes of a level that are nearest to vector, nearest first.
func (x *Index) search(vector []float32, from []link, level int) []link {
	x.searches++
	best := slices.Clone(from)
	for _, start := range from {
		x.seen[start.to] = x.searches
	}
	visited := make([]bool, len(best), efConstruction+1)
	for i := 0; i >= 0; i = slices.Index(visited, false) {
		visited[i] = true
		for _, next := range x.links[best[i].to][level] {
			if x.seen[next.to] == x.searches {
				continue
			}
			x.seen[next.to] = x.searches
			next.distance = distance(vector, x.vectors[next.to])
			if len(best) == efConstruction && nearer(next, best[efConstruction-1]) > 0 {
				continue
			}
			at, _ := slices.BinarySearchFunc(best, next, nearer)
			size := min(len(best)+1, efConstruction)
			best, visited = slices.Insert(best, at, next)[:size], slices.Insert(visited, at, false)[:size]
		}
	}
	return best
}

// shadowed reports whether one of the links already leads towards the
// candidate. Leaving such candidates out keeps room for the long links that
// join clusters.
func (x *Index) shadowed(candidate link, by []link) bool {
	return slices.ContainsFunc(by, func(l link) bool {
		return distance(x.vectors[l.to], x.vectors[candidate.to]) < candidate.distance
	})
}

// linkBack adds a link to a node. A full node gives up its farthest shadowed
// link, or else its farthest.
func (x *Index) linkBack(node int32, added link, level int) {
	links := x.links[node][level]
	at, _ := slices.BinarySearchFunc(links, added, nearer)
	links = slices.Insert(links, at, added)
	if len(links) > capacity(level) {
		drop := len(links) - 1
		for i := drop; i > 0; i-- {
			if x.shadowed(links[i], links[:i]) {
				drop = i
				break
			}
		}
		links = slices.Delete(links, drop, drop+1)
	}
	x.links[node][level] = links
}

// distance rounds each product, which stops arm64 from fusing it into the sum
// and so building another graph than amd64 does. It only reads vectors that
// never change, and is many times slower when the race detector watches it.
//
//go:norace
func distance(a, b []float32) float32 {
	var s0, s1, s2, s3 float32
	b = b[:len(a)]
	i := 0
	for ; i+4 <= len(a); i += 4 {
		p, q := a[i:i+4:i+4], b[i:i+4:i+4]
		d0, d1, d2, d3 := p[0]-q[0], p[1]-q[1], p[2]-q[2], p[3]-q[3]
		s0, s1, s2, s3 = s0+float32(d0*d0), s1+float32(d1*d1), s2+float32(d2*d2), s3+float32(d3*d3)
	}
	for ; i < len(a); i++ {
		s0 += float32((a[i] - b[i]) * (a[i] - b[i]))
	}
	return s0 + s1 + s2 + s3
}
