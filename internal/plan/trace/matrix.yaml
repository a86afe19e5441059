# The traceability matrix. docs/reports.md describes the format, and how a
# project adds to it or replaces entries.
version: 1

requirements:
  - {id: AC-1.1, text: 80 % of still images are located within 50 m, real_pictures: true}
  - {id: AC-1.2, text: 50 % of still images are located within 20 m, real_pictures: true}
  - {id: AC-1.3, text: "Drift between satellite anchors is under 100 m, or 50 m with the IMU", real_pictures: true}
  - {id: AC-1.4, text: Each estimate has a 95 % covariance and a source label}
  - {id: AC-2.1a, text: 95 % of frames register against the frame before, real_pictures: true}
  - {id: AC-2.1b, text: Frames register against satellite tiles, real_pictures: true}
  - {id: AC-2.2, text: "Reprojection error is under 1 px between frames, 2.5 px against tiles", real_pictures: true}
  - {id: AC-3.1, text: An outlier frame adds at most 50 m of error}
  - {id: AC-3.2, text: The estimate recovers after a sharp turn}
  - {id: AC-3.3, text: Three or more disconnected segments are joined}
  - {id: AC-3.4, text: The operator is asked for a position when frames stop}
  - {id: AC-3.5, text: A visual blackout switches to dead reckoning}
  - {id: AC-4.1, text: "Latency is at most 400 ms at p95, with at most 10 % of frames dropped"}
  - {id: AC-4.2, text: Memory stays within 8 GB}
  - {id: AC-4.3, text: The flight controller takes the SUT's position as its GPS}
  - {id: AC-4.4, text: "Estimates are streamed, not batched"}
  - {id: AC-4.5, text: Smoothing improves earlier estimates}
  - {id: AC-5.2, text: The lack of an estimate is reported after 3 s}
  - {id: AC-5.3, text: The SUT recovers from a restart in flight}
  - {id: AC-6.1, text: The ground station gets positions at 1 to 2 Hz}
  - {id: AC-6.2, text: An operator's position hint is acknowledged and used}
  - {id: AC-7.1, text: "AI camera, first criterion", status: deferred, mitigation: AI-CAMERA}
  - {id: AC-7.2, text: "AI camera, second criterion", status: deferred, mitigation: AI-CAMERA}
  - {id: AC-7.3, text: The FDR of an 8 h flight fits its budget}
  - {id: AC-7.4, text: All storage fits its budget}
  - {id: AC-8.1, text: The tile cache has the required metadata and resolution}
  - {id: AC-8.2, text: Stale tiles are not used as anchors}
  - {id: AC-8.3, text: The SUT works from its preloaded tile cache}
  - {id: AC-8.4, text: Tiles made in flight are accepted by the satellite service}
  - {id: AC-8.5, text: No raw frame is kept}
  - {id: AC-8.6, text: Retrieval finds a tile within 100 m of each image, status: partial, mitigation: SCENE-CHANGE, real_pictures: true}
  - {id: AC-NEW-1, text: The first fix comes within 30 s of a cold start}
  - {id: AC-NEW-2, text: The SUT takes over quickly from a spoofed GPS}
  - {id: AC-NEW-3, text: The FDR stays within 64 GB and logs what it drops}
  - {id: AC-NEW-4, text: Errors stay within the reported covariance}
  - {id: AC-NEW-5, text: The Jetson does not throttle, status: partial, deferred_part: chamber, mitigation: CHAMBER}
  - {id: AC-NEW-6, text: The age of tiles is enforced}
  - {id: AC-NEW-7, text: Misplaced tiles do not poison the cache}
  - {id: AC-NEW-8, text: "Under blackout and spoofing, the fix degrades in steps"}
  - {id: AC-NEW-10, text: No packet or DNS query leaves the test network}
  - {id: AC-NEW-11, text: "Unsigned, wrongly signed and replayed MAVLink is rejected"}
  - {id: RESTRICT-CAM-1, text: Navigation camera}
  - {id: RESTRICT-CAM-2, text: AI camera, status: deferred, mitigation: AI-CAMERA-HARDWARE}
  - {id: RESTRICT-CVE-1, text: A malformed image does not crash the SUT}
  - {id: RESTRICT-HW-1, text: The SUT runs on a Jetson Orin Nano Super}
  - {id: RESTRICT-HW-2, text: Operating temperature range, status: partial, deferred_part: chamber, mitigation: CHAMBER}
  - {id: RESTRICT-SAT-1, text: No network access in flight}
  - {id: RESTRICT-SAT-2, text: The tile cache stays within 10 GB}

mitigations:
  - id: AI-CAMERA
    reason: AC-7.x deferred
    text: there is no AI-camera fixture, so nothing is tested
  - id: AI-CAMERA-HARDWARE
    reason: RESTRICT-CAM-2 deferred
    text: there is no AI-camera fixture, so nothing is tested
  - id: CHAMBER
    reason: chamber portion deferred
    text: the hot soak needs a thermal chamber and --enable-chamber; Tier-2 measures temperature at room ambient
  - id: SCENE-CHANGE
    reason: AC-8.6 scene-change subset is PARTIAL
    text: there is no labelled set of changed scenes, only two paired images
  - id: INAV-SIGNING
    reason: iNav has no link signing
    text: MSP is unsigned, so signing is tested on ArduPilot only

exceptions:
  - {scenario: NFT-SEC-03, fc_adapter: inav, result: SKIP, mitigation: INAV-SIGNING}
  - {scenario: FT-P-19-scene-change, result: XFAIL, mitigation: SCENE-CHANGE, measurements: [worst_error, scene_change_matches]}
