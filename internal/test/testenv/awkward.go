package testenv

// Awkward is text that some format, terminal or file system would act on.
var Awkward = []string{
	`a,b;"c" 'd'`,
	"first\nsecond\r\nthird\rfourth",
	`=HYPERLINK("x","y")`, "+1+1", "-2+3", "@SUM(A1)", "\t=1",
	`</pre></td><script>document.title="taken"</script><img src=x onerror="document.title='taken'">`,
	`"><svg onload="document.title='taken'"> &amp; ]]> <!-- {{.}} %s`,
	"\x1b[2J\x1b]0;taken\x07\u009b31m\x00\x7f",
	"bad \xff\xfe\xc3 bytes \uffff",
	"\u202egnp.exe\u2028",
	"../../outside", "/etc/absolute", `..\..\windows`, "..", "javascript:taken()",
	"::error::taken\n  ::stop-commands::x ##[error]taken",
	"висота ±5 m 高度",
}
