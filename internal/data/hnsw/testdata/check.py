"""Opens an index with FAISS and prints what FAISS makes of it, as JSON.

usage: check.py INDEX VECTORS QUERIES (the last two are raw float32)
"""
import json
import sys

import faiss
import numpy

faiss.omp_set_num_threads(1)
index = faiss.read_index(sys.argv[1])
vectors, queries = (numpy.fromfile(path, "<f4").reshape(-1, index.d) for path in sys.argv[2:4])
exact = faiss.IndexFlatL2(index.d)
exact.add(vectors)
k = min(10, len(vectors))
found, wanted = index.search(queries, k)[1], exact.search(queries, k)[1]
report = {
    "Type": type(index).__name__,
    "Count": index.ntotal,
    "Levels": index.hnsw.max_level + 1,
    "Recall": sum(len(set(f) & set(w)) for f, w in zip(found, wanted)) / wanted.size,
    "SameVectors": bool((index.reconstruct_n(0, index.ntotal) == vectors).all()),
    "SameBytes": faiss.serialize_index(index).tobytes() == open(sys.argv[1], "rb").read(),
}
index.add(queries[:5] * 2)  # a SUT adds the tiles that it makes in flight
report["Grows"] = bool(index.search(queries[:1] * 2, 1)[1][0, 0] == len(vectors))
print(json.dumps(report))
