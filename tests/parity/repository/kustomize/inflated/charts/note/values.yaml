text: from the chart
