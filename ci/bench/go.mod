module tierloop/ci/bench

go 1.26.8

require tierloop v0.0.0

replace tierloop => ../..
