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
    promql_expr_test:
      - {expr: "count(ALERTS)", eval_time: 5m, exp_samples: []}
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 15m, exp_samples: [{labels: "{}", value: 4}]}
      - expr: 'count by (alertname) (ALERTS{alertstate="firing"})'
        eval_time: 90m
        exp_samples: [{labels: '{alertname="IbcheckCannotTell"}', value: 1}]
