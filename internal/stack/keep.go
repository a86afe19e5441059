package stack

const labelKept = "tierloop.kept"

func (s *Stack) kept() bool { return s.marks[labelKept] != "" }
