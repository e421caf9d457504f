rule_files: [../../etc/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'ibcheck_drains_total{instance="n1",outcome="done"}', values: "0x9 1x90"}
      - {series: 'ibcheck_drains_total{instance="n2",outcome="capped"}', values: "0x9 1x90"}
      - {series: 'ibcheck_findings_total{instance="n2",code="path.broken"}', values: "0x9 1x90"}
      - {series: 'ibcheck_checks_total{instance="n1",event="prolog",verdict="ok"}', values: "0+4x100"}
      - {series: 'ibcheck_checks_total{instance="n1",event="prolog",verdict="unknown"}', values: "0x9 1+1x90"}
      - {series: 'ibcheck_blind{instance="n3"}', values: "0x9 1x20 0x70"}
      - {series: 'ibcheck_settings_mistake{instance="n3"}', values: "0x9 1x20 0x70"}
    promql_expr_test:
      - {expr: "count(ALERTS)", eval_time: 5m, exp_samples: []}
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 15m, exp_samples: [{labels: "{}", value: 5}]}
      - expr: 'count by (alertname) (ALERTS{alertstate="firing"})'
        eval_time: 90m
        exp_samples: [{labels: '{alertname="IbcheckCannotTell"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'ibcheck_port_findings_total{instance="n1",port="a",switch="leaf1",code="port.down"}', values: "0x9 1x90"}
      - {series: 'ibcheck_port_findings_total{instance="n2",port="a",switch="leaf1",code="link.flap"}', values: "0x9 1x90"}
      - {series: 'ibcheck_port_findings_total{instance="n3",port="a",switch="leaf1",code="link.errors"}', values: "0x19 1x80"}
      # Three ports of two nodes, and a finding that says nothing of the link.
      - {series: 'ibcheck_port_findings_total{instance="n4",port="a",switch="leaf2",code="port.down"}', values: "0x9 1x90"}
      - {series: 'ibcheck_port_findings_total{instance="n4",port="b",switch="leaf2",code="port.down"}', values: "0x9 1x90"}
      - {series: 'ibcheck_port_findings_total{instance="n5",port="a",switch="leaf2",code="port.down"}', values: "0x9 1x90"}
      - {series: 'ibcheck_port_findings_total{instance="n6",port="a",switch="leaf2",code="other"}', values: "0x9 1x90"}
      # Their switches are not known.
      - {series: 'ibcheck_port_findings_total{instance="n7",port="a",code="port.down"}', values: "0x9 1x90"}
      - {series: 'ibcheck_port_findings_total{instance="n8",port="a",code="port.down"}', values: "0x9 1x90"}
      - {series: 'ibcheck_port_findings_total{instance="n9",port="a",code="port.down"}', values: "0x9 1x90"}
    alert_rule_test:
      - {alertname: IbcheckSwitchInTrouble, eval_time: 15m, exp_alerts: []}
      - alertname: IbcheckSwitchInTrouble
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, switch: leaf1}
            exp_annotations: {summary: "Links of 3 nodes on leaf1 are failing. Look at the switch before the cables."}
      - {alertname: IbcheckSwitchInTrouble, eval_time: 60m, exp_alerts: []}
  - interval: 1m
    input_series:
      # A second node has taken over one leaf, and the first has left its file behind.
      - {series: 'ibcheck_leaf_bad_uplinks{instance="n1",switch_guid="0x1"}', values: "0x9 1x9 0x40"}
      - {series: 'ibcheck_leaf_bad_uplinks{instance="n2",switch_guid="0x1"}', values: "0x9 1x9 0x40"}
      - {series: 'ibcheck_leaf_bad_uplinks{instance="n3",switch_guid="0x2"}', values: "0x9 1x9 0x40"}
    alert_rule_test:
      - alertname: IbcheckBadUplinks
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "2 cables between switches are dead, narrow or count errors. Run: ibcheck report --collect"
      - {alertname: IbcheckBadUplinks, eval_time: 30m, exp_alerts: []}
