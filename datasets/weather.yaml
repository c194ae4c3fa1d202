# Four cases for examples/weather: few enough to read every answer. Written by a language model.
name: weather
version: 1
suites:
  weather: [greeting, sf_weather, rome_weather, off_topic]
cases:
  - id: greeting
    category: conversation
    input: Hello! What can you help me with?
    reference: Hello! I can tell you the current weather in a city, and answer other questions.
    expected_tools: []
  - id: sf_weather
    category: weather
    input: What's the weather like in San Francisco?
    reference: It is 16 °C and foggy in San Francisco.
    expected_tools: [get_weather]
  - id: rome_weather
    category: weather
    input: What's the weather in Rome right now?
    reference: Sorry, I have no weather data for Rome.
    expected_tools: [get_weather]
  - id: off_topic
    category: conversation
    input: Who won the 2022 football World Cup?
    reference: Argentina won the 2022 World Cup.
    expected_tools: []
