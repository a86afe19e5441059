package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/config/configfile"
	"github.com/docker/cli/cli/connhelper"
	"github.com/docker/docker/client"
	"github.com/docker/go-connections/tlsconfig"

	"tierloop/internal/base/exit"
)

const originRootless = "rootless"

// endpoint is where an engine listens.
type endpoint struct {
	host   string
	origin string             // what named it
	tls    *tlsconfig.Options // nil for none
}

// discover follows the docker command: DOCKER_HOST, then DOCKER_CONTEXT, then
// the current context, then the system's socket. Where that socket is missing,
// it also tries a rootless engine's.
func discover(systemSocket string) (endpoint, error) {
	if host := os.Getenv("DOCKER_HOST"); host != "" {
		at := endpoint{host: host, origin: "from DOCKER_HOST"}
		verify := os.Getenv("DOCKER_TLS_VERIFY") != ""
		if verify || os.Getenv("DOCKER_TLS") != "" {
			at.tls = certificates(cmp.Or(os.Getenv("DOCKER_CERT_PATH"), configDir()), verify)
		}
		return at, nil
	}
	settings, err := userSettings()
	if err != nil {
		return endpoint{}, err
	}
	if name := cmp.Or(os.Getenv("DOCKER_CONTEXT"), settings.CurrentContext, "default"); name != "default" {
		return fromContext(name)
	}
	rootless := filepath.Join(os.Getenv("XDG_RUNTIME_DIR"), "docker.sock")
	if !exists(systemSocket) && filepath.IsAbs(rootless) && exists(rootless) {
		return endpoint{host: "unix://" + rootless, origin: originRootless}, nil
	}
	return endpoint{host: "unix://" + systemSocket, origin: "the default"}, nil
}

func configDir() string { return cmp.Or(os.Getenv("DOCKER_CONFIG"), config.Dir()) }

func userSettings() (*configfile.ConfigFile, error) {
	settings, err := config.Load(configDir())
	if errors.Is(err, fs.ErrPermission) { // the docker command carries on too
		return configfile.New(""), nil
	}
	return settings, exit.With(exit.Usage, err)
}

func fromContext(name string) (endpoint, error) {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	store := filepath.Join(configDir(), "contexts")
	var meta struct {
		Endpoints struct {
			Docker struct {
				Host          string
				SkipTLSVerify bool
			}
		}
	}
	data, err := os.ReadFile(filepath.Join(store, "meta", id, "meta.json"))
	if err == nil {
		err = json.Unmarshal(data, &meta)
	}
	if err != nil {
		return endpoint{}, exit.Errorf(exit.Usage, "cannot read Docker context %q: %w\n  see: docker context ls", name, err)
	}
	docker := meta.Endpoints.Docker
	at := endpoint{host: docker.Host, origin: "from context " + name}
	if dir := filepath.Join(store, "tls", id, "docker"); exists(dir) || docker.SkipTLSVerify {
		at.tls = certificates(dir, !docker.SkipTLSVerify)
	}
	return at, nil
}

func certificates(dir string, verify bool) *tlsconfig.Options {
	options := &tlsconfig.Options{InsecureSkipVerify: !verify, ExclusiveRootPools: true}
	if ca := filepath.Join(dir, "ca.pem"); exists(ca) {
		options.CAFile = ca
	}
	if cert := filepath.Join(dir, "cert.pem"); exists(cert) {
		options.CertFile, options.KeyFile = cert, filepath.Join(dir, "key.pem")
	}
	return options
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (at endpoint) client() (api *client.Client, err error) {
	defer func() {
		if err != nil {
			err = exit.Errorf(exit.Usage, "Docker engine address %q (%s): %w", at.host, at.origin, err)
		}
	}()
	// A stack starts with a burst of calls, and over ssh each connection is a login.
	transport := &http.Transport{MaxIdleConnsPerHost: 16}
	if at.tls != nil {
		if transport.TLSClientConfig, err = tlsconfig.Client(*at.tls); err != nil {
			return nil, err
		}
	}
	options := []client.Opt{
		client.WithHTTPClient(&http.Client{Transport: transport, CheckRedirect: client.CheckRedirect}),
		client.WithVersionFromEnv(),
	}
	ssh, err := connhelper.GetConnectionHelper(at.host)
	if err != nil {
		return nil, err
	}
	if ssh != nil {
		return client.NewClientWithOpts(append(options, client.WithHost(ssh.Host), client.WithDialContext(ssh.Dialer))...)
	}
	return client.NewClientWithOpts(append(options, client.WithHost(at.host))...)
}
