package placeholder

var variations = []change{}
