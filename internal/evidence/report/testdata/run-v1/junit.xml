<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="tierloop v1" tests="4" failures="2" errors="0" skipped="1" time="13.428">
 <testsuite name="inav/okvis2" tests="4" failures="2" errors="0" skipped="1" time="13.428" timestamp="2027-01-02T10:40:43">
  <testcase classname="tier1-docker.production.inav.okvis2" name="OK-RESTART" time="11.430">
   <system-out>restarts and kills the SUT&#xA;stand-in: placeholder SUT&#xA;exit_code is 137, want exactly 137&#xA;evidence/OK-RESTART/inav-okvis2/attachments/_cleanup_256c87f8.txt&#xA;evidence/OK-RESTART/inav-okvis2/fdr&#xA;evidence/OK-RESTART/inav-okvis2/scenario.log&#xA;evidence/OK-RESTART/inav-okvis2/sut-samples.csv&#xA;evidence/OK-RESTART/inav-okvis2/sut.log</system-out>
  </testcase>
  <testcase classname="tier1-docker.production.inav.okvis2" name="BAD-UNSET" time="1.209">
   <failure type="FAIL" message="promised was declared and never set">promised was declared and never set</failure>
   <system-out>never sets a measurement&#xA;promised was declared and never set&#xA;evidence/BAD-UNSET/inav-okvis2/scenario.log</system-out>
  </testcase>
  <testcase classname="tier1-docker.production.inav.okvis2" name="BAD-LIMIT" time="0.789">
   <failure type="FAIL" message="error is 7 m, want at most 5">error is 7 m, want at most 5</failure>
   <system-out>measures too much&#xA;error is 7 m, want at most 5&#xA;evidence/BAD-LIMIT/inav-okvis2/scenario.log</system-out>
  </testcase>
  <testcase classname="tier1-docker.production.inav.okvis2" name="AC-7.1" time="0.000">
   <skipped type="SKIP" message="AC-7.x deferred — see traceability matrix, mitigation AI-CAMERA: there is no AI-camera fixture, so nothing is tested">AC-7.x deferred — see traceability matrix, mitigation AI-CAMERA: there is no AI-camera fixture, so nothing is tested</skipped>
   <system-out>AI camera, first criterion</system-out>
  </testcase>
 </testsuite>
</testsuites>