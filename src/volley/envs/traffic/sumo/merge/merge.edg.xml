<edges>
    <edge id="main" from="start" to="joined" numLanes="2" speed="25" width="3.5" priority="2"/>
    <edge id="ramp" from="ramp" to="joined" numLanes="1" speed="25" width="3.5" shape="0,3.5 80,3.5"/>
    <edge id="weave" from="joined" to="narrowed" numLanes="3" speed="25" width="3.5" priority="2">
        <lane index="0" acceleration="true"/>
    </edge>
    <edge id="exit" from="narrowed" to="end" numLanes="2" speed="25" width="3.5" priority="2"/>
</edges>
