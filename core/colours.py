"""The colours of enhancers and silencers, which figures and exported browser tracks share."""

EFFECT_COLOURS = {"enhancer": "#009E73", "silencer": "#D55E00"}
