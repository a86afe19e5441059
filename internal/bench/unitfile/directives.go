package unitfile

import (
	"regexp"
	"strings"
)

func oneOf(names string) *regexp.Regexp {
	return regexp.MustCompile("^(" + strings.Join(strings.Fields(names), "|") + ")$")
}

// The directives of [Service] up to systemd 252 that need no work. One that is
// neither here nor in Copy.take refuses the unit.
var (
	// kept ones shape the SUT's own processes, and nothing else.
	kept = oneOf(`
		Environment (Pass|Unset)Environment (Load|Set)Credential(Encrypted)? UMask User Group AmbientCapabilities
		SupplementaryGroups CapabilityBoundingSet SecureBits NoNewPrivileges PrivateUsers AppArmorProfile SELinuxContext
		Protect(System|Home|Clock|Hostname|ControlGroups|Kernel\w+|Proc) ProcSubset Restrict\w+ SystemCall\w+ LockPersonality Personality
		Device(Policy|Allow) IPAddress(Allow|Deny) SocketBind(Allow|Deny) Slice Delegate DisableControllers
		Limit[A-Z]+ Nice OOM\w+ ManagedOOM\w+ TimerSlackNSec CoredumpFilter NUMA\w+
		(Startup|Default|Allowed|StartupAllowed)?(CPU|Memory|IO|BlockIO|Tasks)\w+ IPAccounting
		RemainAfterExit GuessMainPID ExitType NotifyAccess Watchdog\w+ Timeout\w+ Runtime(Max|RandomizedExtra)Sec SuccessExitStatus
		(Final|Restart)?KillSignal SendSIGHUP IgnoreSIGPIPE NonBlocking FileDescriptorStoreMax
		StandardInput(Text|Data) Syslog\w+ LogExtraFields`)

	// dropped ones are replaced by the sandbox, or would hide a crash or output, or act on the board.
	dropped = oneOf(`
		Restart(Sec|PreventExitStatus|ForceExitStatus|Steps|MaxDelaySec|Mode)? StartLimit\w+ (Failure|Success)Action RebootArgument SendSIGKILL
		Private(Network|Mounts|IPC|Tmp|Devices) DynamicUser PermissionsStartOnly KillMode
		(Network|IPC)NamespacePath MountFlags MountAPIVFS RemoveIPC KeyringMode
		Log(Namespace|LevelMax|RateLimit\w+) TTY\w+ Utmp\w+ PAMName ExecReload RuntimeDirectoryPreserve \w+DirectoryMode X-.*
		Description Documentation After Before Wants Requires WantedBy`)  // systemd ignores this last line's in [Service]

	conditions = oneOf(`(Condition|Assert)\w+`)
	commands   = oneOf(`Exec(Condition|Start|StartPre|StartPost|Stop|StopPost)`)
	pathLists  = oneOf(`(ReadWrite|ReadOnly|Inaccessible)(Paths|Directories) (No)?ExecPaths`)

	// firstWords finds the prefixes of each command in a line.
	firstWords = regexp.MustCompile(`(^|\s;\s+)["']?[-@:+!]*`)
	engines    = regexp.MustCompile(`(^|[\s/"'+!@:-])(docker|docker-compose|podman|nerdctl)($|[\s"'])`)
)

// managed are the folders that systemd would make on the board.
var managed = map[string]struct {
	parent, variable string
	empty            bool
}{
	"RuntimeDirectory":       {"/run", "RUNTIME_DIRECTORY", true},
	"StateDirectory":         {"/var/lib", "STATE_DIRECTORY", true},
	"CacheDirectory":         {"/var/cache", "CACHE_DIRECTORY", false}, // rebuilding a GPU engine takes minutes
	"LogsDirectory":          {"/var/log", "LOGS_DIRECTORY", false},
	"ConfigurationDirectory": {"/etc", "CONFIGURATION_DIRECTORY", false},
}

// Powers are the capabilities that would lead out of the sandbox, with their numbers.
var Powers = map[string]int{
	"CAP_DAC_READ_SEARCH": 2, "CAP_KILL": 5, "CAP_LINUX_IMMUTABLE": 9, "CAP_NET_ADMIN": 12, "CAP_SYS_MODULE": 16, "CAP_SYS_RAWIO": 17,
	"CAP_SYS_PTRACE": 19, "CAP_SYS_ADMIN": 21, "CAP_SYS_BOOT": 22, "CAP_SYS_TIME": 25, "CAP_MKNOD": 27, "CAP_MAC_ADMIN": 33, "CAP_SYSLOG": 34,
}
