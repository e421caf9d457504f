# Prometheus alert rules for the file that MetricsFile= names.
groups:
  - name: ibcheck
    rules:
      - alert: IbcheckDrainedNode
        expr: increase(ibcheck_drains_total{outcome="done"}[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "ibcheck drained {{ $labels.instance }}. Run: ibcheck report"
      - alert: IbcheckFaultyNodeInService
        expr: sum by (instance) (increase(ibcheck_drains_total{outcome=~"capped|failed"}[30m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has a fault and is not drained: MaxDrained is reached, or Slurm did not answer."
      - alert: IbcheckBrokenPath
        expr: sum(increase(ibcheck_findings_total{code="path.broken"}[30m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "Nodes cannot reach each other, and no cable of theirs is at fault. Run: ibcheck report --records"
      - alert: IbcheckBlindNode
        expr: ibcheck_blind == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot keep its state, so its error counters are not followed. Run: ibcheck doctor"
      - alert: IbcheckSettingsMistake
        expr: sum(ibcheck_settings_mistake) > 0
        labels: {severity: warning}
        annotations:
          summary: "The settings of {{ $value }} nodes have a mistake. Run: ibcheck status"
      - alert: IbcheckCannotTell
        expr: >
          sum(increase(ibcheck_checks_total{event="prolog",verdict="unknown"}[1h]))
          / sum(increase(ibcheck_checks_total{event="prolog"}[1h])) > 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Over a tenth of prologs end without a verdict. Run: ibcheck doctor"
      # No node can see this by itself. Nodes are counted, since one node's trouble can show on all its ports.
      - alert: IbcheckSwitchInTrouble
        expr: >
          count by (switch) (sum by (switch, instance) (
          increase(ibcheck_port_findings_total{switch!="",code=~"port.down|link.flap|link.errors|pair.unreachable"}[30m])
          ) > 0) >= 3
        labels: {severity: critical}
        annotations:
          summary: "Links of {{ $value }} nodes on {{ $labels.switch }} are failing. Look at the switch before the cables."
      # One alert for all, since a spine that fails takes an uplink from every leaf.
      - alert: IbcheckBadUplinks
        expr: sum(max by (switch_guid) (ibcheck_leaf_bad_uplinks)) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} cables between switches are dead, narrow or count errors. Run: ibcheck report --collect"
