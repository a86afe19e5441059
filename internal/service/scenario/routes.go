package scenario

import (
	"context"
	"errors"
	"io"
	"net/http"

	"tierloop/internal/api"
	"tierloop/internal/wire"
)

// maxRequest is enough for a given flight of several hours.
const maxRequest = 256 << 20

func (s *Server) routes() http.Handler {
	r := router{s, http.NewServeMux()}
	serve(r, api.Begin, (*session).brief)
	serve(r, api.End, (*session).end)
	serve(r, api.Report, (*session).event)
	serve(r, api.Measure, (*session).measure)
	serve(r, api.Attach, (*session).attach)
	serve(r, api.Now, (*session).readClock)
	serve(r, api.Sleep, (*session).sleep)

	serve(r, api.Control, (*session).control)
	serve(r, api.Health, forward(api.Session.Health))
	serve(r, api.Samples, forward(api.Session.Samples))
	serve(r, api.Egress, forward(api.Session.Egress))
	serve(r, api.ListFDR, forward(api.Session.ListFDR))

	serve(r, api.Flight, (*session).listFlight)
	serve(r, api.Stills, forward(api.Session.Stills))
	serve(r, api.Tiles, (*session).ageTiles)

	serve(r, api.Fly, (*session).fly)
	serve(r, api.Watch, (*session).watch)
	serve(r, api.Play, (*session).play)
	serve(r, api.Wait, (*session).waitFlight)
	serve(r, api.Land, (*session).stopFlight)
	serve(r, api.Frames, during(func(s *session) *spool[shown] { return &s.shown }))
	serve(r, api.Track, during(func(s *session) *spool[sample] { return &s.samples }))

	serve(r, api.Fixes, (*session).listFixes)
	serve(r, api.AwaitFixes, (*session).awaitFixes)
	serve(r, api.Labels, (*session).listLabels)
	serve(r, api.Records, (*session).tapRecords)
	serve(r, api.Impair, (*session).impair)
	serve(r, api.Inject, (*session).inject)

	serve(r, api.Positions, (*session).listPositions)
	serve(r, api.Texts, during(func(s *session) *spool[text] { return &s.texts }))
	serve(r, api.GCSRecords, (*session).stationRecords)
	serve(r, api.Say, (*session).say)

	r.mux.HandleFunc("GET "+api.FDRPath+"{name...}", s.readFDR)
	r.mux.HandleFunc("/", func(w http.ResponseWriter, request *http.Request) {
		_, err := s.sessionOf(request, "")
		if err == nil {
			err = api.Errorf(api.BadRequest, "there is no route %s %s", request.Method, request.URL.Path)
		}
		refuse(w, err)
	})
	return r.mux
}

type router struct {
	server *Server
	mux    *http.ServeMux
}

type handler[Request, Answer any] = func(*session, context.Context, Request) (Answer, error)

func serve[Request, Answer any](r router, route api.Route[Request, Answer], handle handler[Request, Answer]) {
	r.mux.HandleFunc("POST "+route.Path, func(w http.ResponseWriter, in *http.Request) {
		session, err := r.server.sessionOf(in, route.Need)
		if err != nil {
			refuse(w, err)
			return
		}
		var request Request
		if in.ContentLength != 0 {
			if err := api.Decode(http.MaxBytesReader(w, in.Body, maxRequest), &request); err != nil {
				refuse(w, api.Errorf(api.BadRequest, "%s: %v", route.Path, err))
				return
			}
		}
		answer, err := handle(session, in.Context(), request)
		if err != nil {
			refuse(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = api.Encode(w, answer) // fails only when the client has gone
	})
}

func refuse(w http.ResponseWriter, err error) {
	refusal, typed := errors.AsType[*api.Error](err)
	if !typed {
		refusal = &api.Error{Kind: api.Broken, Message: err.Error()}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(refusal.Kind.Status())
	_ = api.Encode(w, refusal)
}

// forward answers a route with what the coordinator says.
func forward[Answer any](call wire.Call[wire.None, Answer]) handler[api.None, Answer] {
	return func(s *session, ctx context.Context, _ api.None) (Answer, error) {
		return call.Do(ctx, s.peer, wire.None{})
	}
}

func (s *Server) readFDR(w http.ResponseWriter, r *http.Request) {
	session, err := s.sessionOf(r, api.NeedSUT)
	if err != nil {
		refuse(w, err)
		return
	}
	content, err := api.Session.ReadFDR.Open(r.Context(), session.peer, r.PathValue("name"))
	if err != nil {
		refuse(w, err)
		return
	}
	defer content.Close()
	if n, err := io.Copy(w, content); err != nil && n == 0 {
		refuse(w, err)
	} else if err != nil {
		panic(http.ErrAbortHandler) // so that the client does not take a part for the whole
	}
}
